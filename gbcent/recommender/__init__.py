"""GB-CENT as a recommender.

recommend    from a frame of users and a frame of items to each user's best items
catalogue    how those two frames are read
pairs        scoring every user against every item, quickly
negatives    clicks as rows for a classifier
latest       holding out each user's latest clicks
"""
