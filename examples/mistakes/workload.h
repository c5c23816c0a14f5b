#pragma once

namespace mistakes {

/// Works, but more slowly than it could, for three reasons.
void run_workload();

}  // namespace mistakes
