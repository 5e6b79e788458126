"""Training the models that follow the topic."""
