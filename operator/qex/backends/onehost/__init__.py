"""What the Docker and process backends share: one machine, and no kubelet to do the work for them."""
