"""What differs between the kinds of model: data, loss and validation."""
