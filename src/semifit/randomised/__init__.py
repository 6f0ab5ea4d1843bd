"""Any randomised test, over many splits."""
