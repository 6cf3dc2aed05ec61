#include "ci_driver/results/coverage.hpp"

#include "ci_driver/base/error.hpp"
#include "ci_driver/history/baselines.hpp"
#include "ci_driver/report/coverage.hpp"
#include "generators.hpp"

namespace ci_driver::results {
namespace {

FileCoverage only_file(const std::string& text, const char* path = "a.c") {
  const Coverage coverage = read_coverage(text, "the report");
  EXPECT_EQ(coverage.size(), 1);
  return coverage.at(path);
}

TEST(Lcov, RepeatedRecordsMergeByLine) {
  const FileCoverage file = only_file(
      "SF:c:/a:b.c\nDA:1,0\nDA:2,0\nend_of_record\nTN:\nSF:c:/"
      "a:b.c\nDA:3,0\nDA:1,7\nend_of_record\n",
      "c:/a:b.c");
  EXPECT_EQ(file.lines, (Marks{{1, 0, true}, {2, 0, false}, {3, 0, false}}));
}

TEST(Lcov, ChecksumsAndOddCountsAreUnderstood) {
  const FileCoverage file = only_file(
      "\xEF\xBB\xBFSF:a.c "
      "\r\n\r\nDA:1,0,e19\r\nDA:2,0,SF1\r\nDA:3,99999999999999999999999\r\nDA:4,-1\r\nend_of_"
      "record");
  EXPECT_EQ(file.lines, (Marks{{1, 0, false}, {2, 0, false}, {3, 0, true}, {4, 0, false}}));
}

TEST(Lcov, FunctionsCountOnceInEverySpelling) {
  const FileCoverage file = only_file(
      "SF:a.c\nFN:1,f<int, int>\nFN:1,f<char>\nFN:5,9,g\nFNDA:0,f<int, "
      "int>\nFNDA:2,f<char>\nFNDA:0,g\nFNL:0,12,14\nFNA:0,1,h\nFNF:9\n"
      "BRDA:2,0,0,1\nBRDA:2,0,1,-\nBRDA:2,e0,jump to 3, or 4,0\nend_of_record\n");
  EXPECT_EQ(file.functions, (Marks{{1, 0, true}, {5, 0, false}, {12, 0, true}}));
  EXPECT_EQ(ratio_of(file.branches).hit, 1);
  EXPECT_EQ(ratio_of(file.branches).total, 3);
}

TEST(Cobertura, IsCheckedInsideAndOutsideItsClasses) {
  const std::string report =
      "<coverage><packages><package><classes><class filename='empty'/>"
      "<class\nfilename='a.c'><lines><line number='2' hits='1'/></lines></class>"
      "</classes></package></packages></coverage>";
  EXPECT_EQ(read_coverage(report, "it"),
            (Coverage{{"empty", {}}, {"a.c", {{{2, 0, true}}, {}, {}}}}));
  for (const char* part : {"</coverage>", "</lines>", "</class>", "<class\nfilename='a.c'>"}) {
    EXPECT_THROW(only_file(replace_all(report, part, "")), UserError) << part;
  }
}

TEST(Cobertura, CountsJustWhatTheXmlSays) {
  const auto in_report = [](const std::string& classes) {
    return "<coverage><packages><package><classes>" + classes +
           "</classes></package></packages></coverage>";
  };
  const std::string open = "<class filename='a.c'><lines><line number='1' hits='0e1'/></lines>";
  const std::string hit =
      "<class filename='a.c'><lines><line number='1' hits='1'/></lines></class>";
  for (const char* ending : {"</class><!--HIT-->", "</class><![CDATA[HIT]]>", "</class >",
                             "<!-- <class x> --></class>", "<!-- </class> --></class>"}) {
    EXPECT_EQ(only_file(in_report(open + replace_all(ending, "HIT", hit))).lines,
              (Marks{{1, 0, false}}))
        << ending;
  }
  const std::string latin =
      "<?xml version='1.0' encoding='ISO-8859-1'?>" + in_report(replace_all(hit, "a.c", "\xE9.c"));
  EXPECT_EQ(only_file(latin, "é.c").lines.size(), 1);
  const std::string half = replace_all(hit, "hits", "condition-coverage='50% (1024/2048)' hits");
  EXPECT_EQ(ratio_of(only_file(in_report(half)).branches).percent(), 50);
}

TEST(Lcov, APartThatWasCutShortIsRefusedThoughAnotherFollows) {
  const std::string part =
      "SF:a.c\nFN:1,MSF::read\nFNDA:0,MSF::read\nDA:1,0\nBRDA:1,0,0,0\nend_of_record\n";
  EXPECT_EQ(only_file(part + part).functions.size(), 1);
  for (std::size_t length = part.find('\n') + 1; length < part.size() - 1; ++length) {
    EXPECT_THROW(only_file(part.substr(0, length) + part), UserError) << length;
  }
}

TEST(KeptCoverage, RefusesMarksThatAreBrokenOrOutOfOrder) {
  for (const char* marks : {"x", "3", "h.", "h0m", "h4294967295h", "99999999999h", ".2h0.1h"}) {
    const std::string json = fmt::format(
        R"({{"schema":1,"files":[{{"path":"a","lines":"{}","functions":"","branches":""}}]}})",
        marks);
    EXPECT_THROW(std::ignore = coverage_from_json(json, "it"), UserError) << marks;
  }
}

TEST(Baselines, OpenVersion1WithTheirCoverage) {
  const Baseline baseline = history::read_baseline(CI_DRIVER_GOLDEN "/version-1/baseline");
  EXPECT_EQ(baseline.run, 7);
  const ResultFolder& stored = baseline.results.at(0);
  const fs::path file = *stored.file(stored.result.stages.at(0).coverage.at(0));
  const FileCoverage expected{
      {{1, 0, true}, {2, 0, false}, {10, 0, true}}, {{1, 0, true}}, {{2, 0, true}, {2, 1, false}}};
  EXPECT_EQ(coverage_from_json(*try_read_file(file), "it"), (Coverage{{"a.c", expected}}));
}

TEST(Percentages, NeverRoundToAllOrNothing) {
  EXPECT_EQ(report::format_percent({99'999, 100'000}), "99.9%");
  EXPECT_EQ(report::format_percent({1, 100'000}), "0.1%");
  EXPECT_EQ(report::format_percent({3, 3}), "100%");
  EXPECT_EQ(report::format_percent({0, 0}), "not measured");
}

RC_GTEST_PROP(Lcov, MergingIsConcatenating, ()) {
  const auto some_report = [] {
    return fmt::format("SF:{}\n{}end_of_record\n", one_of({"a", "b"}),
                       some_text({"DA:1,0\n", "DA:1,1\n", "DA:2,0\n", "DA:9,3\n", "BRDA:1,0,0,0\n",
                                  "BRDA:1,0,0,1\n", "BRDA:1,0,1,-\n"},
                                 0, 6));
  };
  const std::string first = some_report();
  const std::string second = some_report();
  Coverage merged = read_coverage(second, "");
  merge(merged, read_coverage(first, ""));
  RC_ASSERT(merged == read_coverage(first + second, ""));
  RC_ASSERT(merged == coverage_from_json(to_json(merged), ""));
}

}  // namespace

}  // namespace ci_driver::results
