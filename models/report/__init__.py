"""What a trained model says about its dataset as a whole."""
