#include "arena.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "message.h"

enum { ARENA_BYTES = 256 << 20, ALIGNMENT = 8 };

struct lt_buffer {
  unsigned char* start;
  size_t bytes;
  lt_buffer* next;
};

struct lt_device {
  unsigned char* arena;
  /// In order of address. What lies between them is free.
  lt_buffer* buffers;
  /// Guards the list, which is all that threads share: launches keep their state to themselves.
  pthread_mutex_t lock;
};

lt_device* arena_open(void) {
  static lt_device device = {.lock = PTHREAD_MUTEX_INITIALIZER};
  device.arena = malloc(ARENA_BYTES);
  return device.arena != NULL ? &device : NULL;
}

/// Puts the buffer into the first gap that holds it, if there is one.
static bool place(lt_device* device, lt_buffer* buffer) {
  unsigned char* gap = device->arena;
  for (lt_buffer** link = &device->buffers;; link = &(*link)->next) {
    lt_buffer* next = *link;
    const unsigned char* end = next != NULL ? next->start : device->arena + ARENA_BYTES;
    if (buffer->bytes <= (size_t)(end - gap)) {
      buffer->start = gap;
      buffer->next = next;
      *link = buffer;
      return true;
    }
    if (next == NULL) return false;
    gap = next->start + ((next->bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT);
  }
}

lt_result arena_allocate(lt_device* device, size_t bytes, lt_buffer** buffer, lt_message* why) {
  lt_buffer* fresh = malloc(sizeof *fresh);
  if (fresh == NULL) return fail(why, LT_OUT_OF_MEMORY, "there is no room for a buffer's record");
  fresh->bytes = bytes;
  pthread_mutex_lock(&device->lock);
  const bool placed = place(device, fresh);
  pthread_mutex_unlock(&device->lock);
  if (!placed) {
    free(fresh);
    snprintf(why->text, sizeof why->text, "the arena of %d MiB has no gap of %zu bytes",
             ARENA_BYTES >> 20, bytes);
    return LT_OUT_OF_MEMORY;
  }
  *buffer = fresh;
  return LT_OK;
}

void arena_release(lt_device* device, lt_buffer* buffer) {
  pthread_mutex_lock(&device->lock);
  lt_buffer** link = &device->buffers;
  while (*link != buffer) link = &(*link)->next;
  *link = buffer->next;
  pthread_mutex_unlock(&device->lock);
  free(buffer);
}

void* arena_at(const lt_buffer* buffer, int64_t offset, int64_t bytes, lt_message* why) {
  const int64_t size = buffer != NULL ? (int64_t)buffer->bytes : 0;
  if (buffer != NULL && offset >= 0 && bytes <= size - offset) return buffer->start + offset;
  snprintf(why->text, sizeof why->text,
           "%" PRId64 " bytes at %" PRId64 " lie outside a buffer of %" PRId64, bytes, offset,
           size);
  return NULL;
}

static lt_result move_bytes(void* to, const void* from, size_t bytes) {
  if (to == NULL || from == NULL) return LT_FAILED;
  memmove(to, from, bytes);
  return LT_OK;
}

lt_result arena_upload(lt_device* device, lt_buffer* to, const void* from, size_t bytes,
                       lt_message* why) {
  (void)device;
  return move_bytes(arena_at(to, 0, bytes, why), from, bytes);
}

lt_result arena_download(lt_device* device, void* to, lt_buffer* from, size_t offset, size_t bytes,
                         lt_message* why) {
  (void)device;
  return move_bytes(to, arena_at(from, offset, bytes, why), bytes);
}

lt_result arena_copy(lt_device* device, lt_buffer* to, lt_buffer* from, size_t offset, size_t bytes,
                     lt_message* why) {
  (void)device;
  return move_bytes(arena_at(to, 0, bytes, why), arena_at(from, offset, bytes, why), bytes);
}
