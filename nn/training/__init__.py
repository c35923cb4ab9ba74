"""Training a network on rows: what DeepGBM, GB-CENT's CAT-E and both papers' baselines share.

settings      how a network is trained
scale         the target as a network sees it, and its loss
id_columns    the categories as a network sees them
model         a fitted network, with what it needs to read rows and to go on learning
epochs        offline training: epochs, until the validation rows say stop
online        online training: one pass over the new rows
averaged      our way of online training: a scout trains hard, and the network follows
undo          for the estimators: the way back from an update that fails
"""
