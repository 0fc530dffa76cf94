#pragma once

#include "proxy/gateway/sending.hpp"

namespace picket::gateway {

/// Holds a report until the ledger takes it, or picket stops. A report that needs a response gets
/// the body from `recording`, and the head from `answer`.
Async<> report_patiently(ledger::Ledger& ledger, const Route& route, Report& report,
                         ResponseHead* answer, Recording& recording,
                         const TellUnknown& tell_unknown);

}  // namespace picket::gateway
