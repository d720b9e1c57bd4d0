#pragma once

// What bench finds in lib/numawise/scotch.so.

struct NumawiseScotch {
  /// Vertex v has the neighbours edges[offsets[v]] up to edges[offsets[v + 1]]. If `has_owners`, `owners`
  /// holds the present parts, and moving a vertex costs its weight. Returns 0 on success.
  int (*partition)(int vertices, const int* offsets, const int* edges, const int* weights, int parts,
                   int has_owners, int* owners);
};
