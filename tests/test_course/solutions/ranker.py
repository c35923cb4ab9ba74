def activity(owners, n_owners):
    return 1 + np.bincount(owners, minlength=n_owners)


def total_loss(P, Q, clicks, prior):
    s = (P[clicks.users] * Q[clicks.items]).sum(axis=1)
    as_zeros = np.sum((P.T @ P) * (Q.T @ Q))
    put_right = np.sum(clicks.confidence * (1 - s) ** 2 - s**2)
    of_users = activity(clicks.users, len(P)) @ (P**2).sum(axis=1)
    of_items = activity(clicks.items, len(Q)) @ (Q**2).sum(axis=1)
    return float(as_zeros + put_right + prior * (of_users + of_items))


def best_user_vectors(Q, clicks, n_users, prior):
    gram = Q.T @ Q
    n = activity(clicks.users, n_users)
    P = np.zeros((n_users, Q.shape[1]))
    for user in range(n_users):
        theirs = clicks.users == user
        q = Q[clicks.items[theirs]]
        c = clicks.confidence[theirs]
        left = gram + (q.T * (c - 1)) @ q + prior * n[user] * np.eye(len(gram))
        P[user] = np.linalg.solve(left, c @ q)
    return P


def alternate(Q, clicks, n_users, prior, n_rounds):
    turned = Clicks(clicks.items, clicks.users, clicks.confidence)
    for _ in range(n_rounds):
        P = best_user_vectors(Q, clicks, n_users, prior)
        Q = best_user_vectors(P, turned, len(Q), prior)
    return P, Q


def best_unseen(scores, seen, k):
    order = np.argsort(-scores, kind="stable")
    return order[~np.isin(order, seen)][:k]


def average_precision(ranked, clicked, k):
    is_hit = np.isin(ranked[:k], clicked)
    precisions = np.cumsum(is_hit) / np.arange(1, len(is_hit) + 1)
    return float(precisions[is_hit].sum() / min(k, len(clicked)))
