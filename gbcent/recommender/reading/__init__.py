"""From a user's frames of clicks, users and items to what the recommender takes.

catalogue    a frame of users, or of items
columns      a frame of clicks as a log
latest       holding out each user's latest clicks
negatives    clicks as rows for a classifier
"""
