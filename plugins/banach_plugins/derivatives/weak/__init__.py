"""The weak form, on meshes of triangles or tetrahedra."""
