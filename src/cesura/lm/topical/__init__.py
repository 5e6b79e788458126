"""Models that follow the topic: a cache, trigger pairs, PLSA and LDA, and relevance models."""
