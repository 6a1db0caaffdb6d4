"""Ways to run a fitted tree elsewhere: SQL, ONNX and scikit-learn."""
