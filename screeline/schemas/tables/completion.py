"""Tables of filled gaps and of the error grid."""
