"""GB-CENT as a recommender, from ratings and from clicks.

For both:

    pairs        scoring every user against every item, quickly

The ranker is the slides' model, with a loss that is made for clicks. Its method, in reading order:

    clicks       who clicked what, how often, and which clicks to hold out
    log          all the clicks so far, kept so that a few users' are found quickly
    confidence   how much each click weighs
    loss         the loss over all pairs of a user and an item, and why it is cheap
    model        a fitted ranker: the users' and the items' vectors
    fit          `fit_ranker`: choose the prior, train CAT-E, add CAT-NT
    side_columns how much each column besides the ids counts
    recency      what time changes: the items' heats, and the fading of a user's clicks
    pace         letting later clicks choose how much
    trees        CAT-NT on clicks
    fold_in      one user's or one item's vector, from one small linear solve
    update       learning from more clicks
    judging      how well a model ranks the validation clicks
    settings     what `fit_ranker` can be told

Between a user's frames and those:

    reading/     frames of clicks, of users and of items
    recommend    each user's best items, by a model of ratings
    estimator    GBCENTRanker
    serving      a ranker's best items, for many users or for one
    evaluation   recall and NDCG on a frame of test clicks
    storage      a ranker in the model file
"""
