"""Networks in the model file.

model     what every network model holds
layers    a layer or a loss
"""
