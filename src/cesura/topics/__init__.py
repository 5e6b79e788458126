"""Document, topic and relevance models, shared by `lm` and `retrieval`."""
