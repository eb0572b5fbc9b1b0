"""Tables and folders of pictures, read into Samples."""
