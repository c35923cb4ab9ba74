"""What every estimator shares: the frame reader, the estimator base, metrics and the model file."""

from tinygbm.tabular.metrics import auc, log_loss, rmse

__all__ = ["auc", "log_loss", "rmse"]
