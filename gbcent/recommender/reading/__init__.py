"""From a user's frames of clicks, users and items to what the recommender takes.

catalogue    a frame of users, or of items
columns      a frame of clicks as a log
describing   whether a column describes the users, the items or neither
latest       holding out the latest clicks
updates      a batch of clicks, and whether it is sound
negatives    clicks as rows for a classifier
"""
