"""Linear operators on images and graphs: blur and differences."""
