"""Using a trained model on recordings of any length."""
