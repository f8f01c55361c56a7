"""Quality and speed of deblurring."""
