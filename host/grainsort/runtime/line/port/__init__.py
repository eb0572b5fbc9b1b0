"""The host's side of the camera port, whose pixels reach the line without passing Linux."""
