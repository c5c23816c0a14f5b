#pragma once

#include <functional>
#include <string_view>

#include "counters.h"
#include "descriptor.h"
#include "reply.h"
#include "settings.h"
#include "stop_event.h"

namespace serve {

using Handler =
    std::function<Reply(std::string_view method, std::string_view path, std::string_view body)>;

/// What all the connections of a server share.
struct Site {
  Handler handler;
  Limits limits;
  Counters& counters;
  StopEvent stop{};
};

/// Speaks HTTP on `socket` until the client leaves or errs, or it is idle at a stop or a timeout.
void serve_connection(Descriptor socket, const Site& site);

/// Tells the client that there are too many connections.
void refuse_connection(Descriptor socket, const Site& site);

}  // namespace serve
