"""What a case is: a picture, a scan or a subject, its annotation, and what is known of it."""
