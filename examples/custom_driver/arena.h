#pragma once

// The device's memory: one arena of a fixed size, which lt reaches only by copying.

#include <lt/driver.h>

/// NULL if the host cannot spare the arena.
lt_device* arena_open(void);

lt_result arena_allocate(lt_device* device, size_t bytes, lt_buffer** buffer, lt_message* why);
void arena_release(lt_device* device, lt_buffer* buffer);
lt_result arena_upload(lt_device* device, lt_buffer* to, const void* from, size_t bytes,
                       lt_message* why);
lt_result arena_download(lt_device* device, void* to, lt_buffer* from, size_t offset, size_t bytes,
                         lt_message* why);
lt_result arena_copy(lt_device* device, lt_buffer* to, lt_buffer* from, size_t offset, size_t bytes,
                     lt_message* why);

/// The address of some bytes of a buffer. If they are not all inside it, says so and gives NULL.
void* arena_at(const lt_buffer* buffer, int64_t offset, int64_t bytes, lt_message* why);
