"""An encoder and a decoder that work node by node, on meshes of one topology."""
