"""The built-in laws. In each folder, `settings` states some laws and `modules` tests them."""
