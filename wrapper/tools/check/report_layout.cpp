#include "check/report_layout.hpp"

#include <algorithm>

namespace check {

std::vector<MatrixRow> matrix_rows(const Report& report) {
  std::map<std::string, std::map<std::string, const Result*>> by_op;
  for (const Result& result : report.results) {
    if (result.part != kKernelsPart) continue;
    const Result*& worst = by_op[result.op][result.dtype];
    if (!worst || worst->status() < result.status()) worst = &result;
  }
  std::vector<MatrixRow> rows;
  for (const KernelEntry& kernel : report.summary.kernels) {
    const auto results = by_op.extract(kernel.op);
    if (!results) continue;
    MatrixRow& row = rows.emplace_back(MatrixRow{kernel.op, kernel.tier, {}});
    for (size_t i = 0; i < row.cells.size(); ++i) {
      const PD_DataType dtype = kMatrixColumns[i].dtype;
      row.cells[i].result = results.mapped()[PD_DataTypeGetName(dtype)];
      row.cells[i].is_absent = !row.cells[i].result && kernel.tier != 0 &&
                               report.covers_all_kernels &&
                               report.summary.built_in.at(kernel.op).dtypes.count(dtype) > 0;
    }
  }
  return rows;
}

std::string tier_title(uint32_t tier) {
  if (tier == 0) return "Its own ops";
  return tier == 1 ? "Tier 1, the core" : "Tier " + std::to_string(tier);
}

std::vector<FindingGroup> grouped_findings(const Report& report) {
  std::vector<FindingGroup> groups;
  for (const Result& result : report.results) {
    for (const Finding& finding : result.findings) {
      const auto same = std::find_if(groups.begin(), groups.end(), [&](const FindingGroup& group) {
        return !result.op.empty() && group.result->op == result.op &&
               group.finding->fault == finding.fault;
      });
      if (same == groups.end())
        groups.push_back({&result, &finding, {}});
      else
        same->others.push_back(&result);
    }
  }
  return groups;
}

std::vector<std::string> dtypes_of(const std::vector<const Result*>& results) {
  std::vector<std::string> dtypes;
  dtypes.reserve(results.size());
  for (const Result* result : results) dtypes.push_back(result->dtype);
  return dtypes;
}

std::string heading_of(const Result& result, const Finding& finding) {
  return (result.op.empty() ? result.part + ", " : "") + result.name + ": " + finding.fault;
}

std::vector<Status> statuses_shown(const Report& report) {
  std::vector<Status> statuses(std::begin(kEveryStatus), std::end(kEveryStatus));
  if (!report.has_deviations)
    statuses.erase(std::find(statuses.begin(), statuses.end(), Status::kKnown));
  return statuses;
}

}  // namespace check
