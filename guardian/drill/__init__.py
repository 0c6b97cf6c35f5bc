"""`guardian drill`: real, small harm to throwaway resources, to see the whole chain answer."""
