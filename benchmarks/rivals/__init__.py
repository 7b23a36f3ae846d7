"""One small adapter per rival."""
