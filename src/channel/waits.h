/* The waits' section of the channel: how long each thread has waited, and for what. */
#ifndef NUMAWISE_CHANNEL_WAITS_H
#define NUMAWISE_CHANNEL_WAITS_H

#define NUMAWISE_WAITS_BYTES (16U << 20U)

#endif
