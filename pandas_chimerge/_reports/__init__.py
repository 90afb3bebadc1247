"""What people read: figures in `statistics`, and their rendering as text, HTML and plots."""
