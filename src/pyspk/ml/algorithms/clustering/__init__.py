"""Clusters of points, of vertices and of terms."""
