"""Choosing among a recogniser's hypotheses: scoring them with models, and weighing the scores."""
