"""A local page on which the real engine learns."""
