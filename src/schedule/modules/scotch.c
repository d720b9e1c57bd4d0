// The only code that needs Scotch, so that bench runs where that is not installed.

#include "schedule/scotch_module.h"

#ifdef WITH_SCOTCH

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
// It needs the headers above.
#if __has_include(<scotch.h>)
#include <scotch.h>
#else
#include <scotch/scotch.h>
#endif

/// Scotch's integers have 32 or 64 bits, as it was built.
static SCOTCH_Num* copy_to(SCOTCH_Num** room, const int* numbers, int count) {
  SCOTCH_Num* copy = *room;
  for (int i = 0; i < count; ++i) copy[i] = numbers[i];
  *room += count;
  return copy;
}

static int divide(SCOTCH_Graph* graph, int parts, SCOTCH_Num* old_owners, const SCOTCH_Num* weights,
                  SCOTCH_Num* owners) {
  const double imbalance = 0.05;
  SCOTCH_Strat strategy;
  SCOTCH_stratInit(&strategy);
  int status = SCOTCH_stratGraphMapBuild(
      &strategy, SCOTCH_STRATBALANCE | (old_owners != NULL ? SCOTCH_STRATREMAP : 0), parts, imbalance);
  if (status == 0) {
    status = old_owners != NULL ? SCOTCH_graphRepart(graph, parts, old_owners, 1, weights, &strategy, owners)
                                : SCOTCH_graphPart(graph, parts, &strategy, owners);
  }
  SCOTCH_stratExit(&strategy);
  return status;
}

/// On one thread and from a fixed seed, so that runs under different placements get the same partitions.
static int divide_repeatably(SCOTCH_Graph* graph, int parts, SCOTCH_Num* old_owners,
                             const SCOTCH_Num* weights, SCOTCH_Num* owners) {
  SCOTCH_randomSeed(1);
  SCOTCH_randomReset();
#if SCOTCH_VERSION >= 7
  SCOTCH_Context context;
  SCOTCH_Graph bound;
  SCOTCH_contextInit(&context);
  SCOTCH_graphInit(&bound);
  const int status = SCOTCH_contextThreadSpawn(&context, 1, NULL) ||
                     SCOTCH_contextBindGraph(&context, graph, &bound) ||
                     divide(&bound, parts, old_owners, weights, owners);
  SCOTCH_graphExit(&bound);
  SCOTCH_contextExit(&context);
  return status;
#else
  return divide(graph, parts, old_owners, weights, owners);
#endif
}

static int partition(int vertices, const int* offsets, const int* edges, const int* weights, int parts,
                     int has_owners, int* owners) {
  const int edge_count = offsets[vertices];
  SCOTCH_Num* const all = calloc(4 * (size_t)vertices + 1 + (size_t)edge_count, sizeof *all);
  if (all == NULL) return 1;
  SCOTCH_Num* room = all;
  SCOTCH_Num* own_offsets = copy_to(&room, offsets, vertices + 1);
  SCOTCH_Num* own_edges = copy_to(&room, edges, edge_count);
  SCOTCH_Num* own_weights = copy_to(&room, weights, vertices);
  SCOTCH_Num* old_owners = copy_to(&room, owners, vertices);
  SCOTCH_Graph graph;
  SCOTCH_graphInit(&graph);
  const int status = SCOTCH_graphBuild(&graph, 0, vertices, own_offsets, NULL, own_weights, NULL, edge_count,
                                       own_edges, NULL) ||
                     divide_repeatably(&graph, parts, has_owners ? old_owners : NULL, own_weights, room);
  for (int vertex = 0; vertex < vertices && status == 0; ++vertex) owners[vertex] = (int)room[vertex];
  SCOTCH_graphExit(&graph);
  free(all);
  return status;
}

const struct NumawiseScotch numawise_scotch = {partition};

#endif
