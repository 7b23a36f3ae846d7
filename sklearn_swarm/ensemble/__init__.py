"""Pool, held-out predictions, combiner, estimator. Not a public interface."""
