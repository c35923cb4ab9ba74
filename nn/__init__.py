"""Neural networks on NumPy arrays. Each backward pass is written by hand, beside its forward pass.

In reading order:

    layer         what every part of a network has in common
    dense         layers on dense rows, and the MLP
    losses        losses, and a network joined to its loss
    optimizers    from gradients to new weights
    train         the mini-batch loop
    bags          categorical input
    embedding     a learnt vector for each id
    fm            the factorization machine
    products      the parts that its relatives add

Beside those:

    checking/     the gradient checker, and its diagnoses
    strategies    random layers and inputs, for Hypothesis
    training/     a network on a table's rows: epochs until it is time to stop, and online steps
    estimator     the base of the estimators that are networks
    storage/      a network in the model file
"""

from nn.bags import Bags
from nn.checking.check import check_gradients
from nn.checking.diagnose import GradientError
from nn.dense import MLP, BatchNorm, Dense, Dropout, ReLU, Sequential
from nn.embedding import Embedding
from nn.fm import FM, Flatten, Linear, Pairwise
from nn.layer import Layer, Parameter, RowGradient
from nn.losses import Batch, LogisticLoss, Loss, MeanLoss, SoftmaxLoss, SquaredLoss
from nn.optimizers import SGD, AdamW
from nn.products import Product
from nn.train import IdPrior, WeightAverage, get_weights, set_weights, train_epoch, train_step

__all__ = [
    "FM",
    "MLP",
    "SGD",
    "AdamW",
    "Bags",
    "Batch",
    "BatchNorm",
    "Dense",
    "Dropout",
    "Embedding",
    "Flatten",
    "GradientError",
    "IdPrior",
    "Layer",
    "Linear",
    "LogisticLoss",
    "Loss",
    "MeanLoss",
    "Pairwise",
    "Parameter",
    "Product",
    "ReLU",
    "RowGradient",
    "Sequential",
    "SoftmaxLoss",
    "SquaredLoss",
    "WeightAverage",
    "check_gradients",
    "get_weights",
    "set_weights",
    "train_epoch",
    "train_step",
]
