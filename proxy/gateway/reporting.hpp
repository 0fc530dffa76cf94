#pragma once

#include "proxy/gateway/sending.hpp"

namespace picket::gateway {

/// Holds a report until the ledger takes it, or picket stops. One that needs it gets the
/// recorded answer, with the head `answer`.
Async<> report_patiently(ledger::Ledger& ledger, const Route& route, Report& report,
                         ResponseHead* answer, Recording& recording,
                         const TellUnknown& tell_unknown);

}  // namespace picket::gateway
