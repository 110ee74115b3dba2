"""Series and volume files as voxels, with their lesions."""
