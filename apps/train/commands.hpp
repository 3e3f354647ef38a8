// What sluice-train does.
#pragma once
#include "request.hpp"

void fit(const sluice::Context& context, const Request& request);
void predict(const sluice::Context& context, const Request& request);
void recommend(const sluice::Context& context, const Request& request);
