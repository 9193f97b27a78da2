"""What can be learnt of a Hamiltonian itself: its convexity, its finest detail and its pace."""
