#include <regex>

#include "compiler/xml/xml_reader.h"
#include "compiler/xml/xml_writer.h"
#include "tests/support/process.h"
#include "tests/support/schedules.h"

namespace collc::test {
namespace {

using ::testing::HasSubstr;

std::string clean_xml() {
  return to_xml(built_in("allreduce/tree:pieces=2", 4, Placement::in_place).schedule);
}

std::string edited(const std::string& pattern, const std::string& replacement, bool only_first = false) {
  return std::regex_replace(
      clean_xml(), std::regex(pattern), replacement,
      only_first ? std::regex_constants::format_first_only : std::regex_constants::format_default);
}

std::string as_utf16(std::string_view ascii, bool big_endian) {
  std::string bytes = big_endian ? "\xfe\xff" : "\xff\xfe";
  for (const char c : ascii) bytes += big_endian ? std::string{'\0', c} : std::string{c, '\0'};
  return bytes;
}

TEST(Xml, SurvivesARoundTrip) {
  for (const std::string& name : built_in_names()) {
    const Schedule schedule = built_in(name, 5, Placement::out_of_place, 2).schedule;
    const Schedule again = parse_schedule(to_xml(schedule), "x.xml");
    EXPECT_EQ(to_xml(again), to_xml(schedule)) << name;
    EXPECT_EQ(hash_of(again), hash_of(schedule)) << name;
    EXPECT_TRUE(again.quirks.empty()) << name;
    EXPECT_EQ(verify(again).verdict, Verdict::ok) << name;
  }
}

TEST(Xml, WhatCannotBeDecodedIsRefusedWithItsCause) {
  const auto refusal = [](const std::string& bytes) {
    return error_of<Error>([&] { parse_schedule(bytes, "x.xml"); });
  };
  const std::string wide = as_utf16(clean_xml(), false);
  EXPECT_THAT(refusal(wide.substr(2)),
              ::testing::HasSubstr("x.xml:1: error: it has zero bytes, so it is no text; save it as UTF-8"));
  EXPECT_THAT(refusal(wide.substr(0, wide.size() - 1)), ::testing::HasSubstr("damaged or cut short"));
  EXPECT_THAT(refusal(as_utf16("\n\n", false) + "\x01\xdc"),
              ::testing::HasSubstr("x.xml:3: error: it begins as UTF-16"));
}

TEST(Xml, ReadsHandEditedFilesLikeCleanOnes) {
  const std::vector<std::string> variants{
      "\xef\xbb\xbf" + clean_xml(),
      as_utf16(clean_xml(), false),
      as_utf16(clean_xml(), true),
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<!DOCTYPE algo>\n" + clean_xml(),
      edited("\n", "\r\n"),
      edited("\n", "\r"),
      edited("\n *", ""),
      edited("\"", "'"),
      edited(" ", "\t"),
      edited("\" ", "\"\n"),
      edited("=\"([^\"]*)\"", " = \" $1 \""),
      edited(">", "><!-- <gpu> \"it's\" -->"),
      edited("allreduce\" inplace", "AllReduce\" INPLACE"),
      edited("<step (.*)type=\"r\"", "<Step $1type=\"R\""),
      edited("<step ", "<step redop=\"a>b\" "),
      edited("hasdep=\"1\"", "hasdep=\"3\""),
      edited(" (outofplace|minBytes|maxBytes|proto|name)=\"[^\"]*\"", ""),
      edited("maxBytes=\"0\"", "maxBytes=\"9223372036854775807\""),
      edited("o_chunks=\"2\"", "o_chunks=\"0\""),
      edited("(<tb id|depid|<step s|deps)=\"([0-9])\"", "$1=\"1$2\""),
  };
  const std::uint64_t clean = hash_of(parse_schedule(clean_xml(), "x.xml"));
  for (const std::string& variant : variants) {
    ASSERT_NE(variant, clean_xml());
    const Schedule schedule = parse_schedule(variant, "x.xml");
    EXPECT_EQ(hash_of(schedule), clean) << variant.substr(0, 400);
    EXPECT_EQ(verify(schedule).verdict, Verdict::ok);
  }
}

TEST(Xml, NamesTheCauseAndLineOfWhatItRefuses) {
  std::string nested = "<algo>";
  for (int i = 0; i < 100'000; ++i) nested += "<a>";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "x.xml:1: error: the file has no <algo> element"},
      {"rank 0 done\n" + clean_xml(), "x.xml:1: error: stray text \"rank 0 done\" before the root element"},
      {"{\"json\": 1}", "this is not an MSCCL XML schedule"},
      {edited("    <tb", "<<<<<<< HEAD\n<tb", true),
       "x.xml:3: error: merge-conflict marker \"<<<<<<< HEAD\""},
      {clean_xml() + clean_xml(), "a second root element <algo>; the first is on line 1"},
      {edited("chan=\"0\"", "chan=\"2.25\"", true),
       "x.xml:3: error: chan=\"2.25\" in <tb> is not an integer"},
      {edited("type=\"rrc\"", "type=\"add\"", true),
       "x.xml:4: error: type=\"add\" in <step> is none of s, r, rcs"},
      {edited("coll=\"allreduce\"", "coll=\"allreduse\""), "did you mean \"allreduce\"?"},
      {edited("ngpus=\"4\"", "ngpus=\"6\""), "there is no <gpu> for ranks 4 and 5"},
      {edited("ngpus=\"4\"", "ngpus=\"2147483648\""),
       "ngpus=\"2147483648\" in <algo> is above the limit of 65,536"},
      {edited("nchunksperloop=\"2\"", "nchunksperloop=\"0\""), "must be at least 1"},
      {edited("gpu id=\"1\"", "gpu id=\"0\""), "rank 0 is defined twice; the first is at x.xml:2"},
      {edited("s=\"1\" type", "s=\"0\" type", true),
       "x.xml:5: error: step 0 is defined twice; the first is on line 4"},
      {edited("depid=\"0\"", "depid=\"9\"", true), "waits for nothing: rank 0 has no tb 9"},
      {edited(" cnt=\"1\"", "", true), "x.xml:4: error: <step> lacks the attribute cnt"},
      {edited(" cnt=\"1\"", " cnt=\"1\" cnt=\"2\"", true), "is given twice"},
      {edited("cnt=\"1\"", "cnt=1", true), "x.xml:4: error: bad XML"},
      {edited("</tb>", "", true), "is still open"},
      {clean_xml().substr(0, clean_xml().rfind("</gpu>")), "is it cut short?"},
      {"<!DOCTYPE a [<!ENTITY x \"y\">]>" + clean_xml(), "entity definitions"},
      {nested, "nest deeper than the limit of 16"},
  };
  for (const auto& entry : cases) {
    EXPECT_THAT(error_of<MalformedError>([&] { parse_schedule(entry.first, "x.xml"); }),
                HasSubstr(entry.second));
  }
}

TEST(Xml, KeepsANameAsText) {
  Schedule schedule = built_in("allreduce/ring", 2).schedule;
  schedule.name = "a\"><gpu id=\"9\"/>&é";
  EXPECT_EQ(parse_schedule(to_xml(schedule), "x.xml").name, schedule.name);
}

using RankFiles = InDirectory;

TEST_F(RankFiles, ReplaceAnEarlierScheduleAndNothingElse) {
  write("d/notes.txt", "mine");
  write_schedule(built_in("scan/doubling", 12).schedule, path("d/"));
  const Schedule smaller = built_in("scan/doubling", 3).schedule;
  write_schedule(smaller, path("d"));
  EXPECT_EQ(to_xml(read_schedule(path("d"))), to_xml(smaller));
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(path("d")), {}), 4);
  EXPECT_EQ(read("d/notes.txt"), "mine");
}

TEST_F(RankFiles, MustAllBeThereAndOfOneSchedule) {
  write_schedule(built_in("allreduce/ring", 3).schedule, path("a/"));
  write_schedule(built_in("allreduce/tree", 3).schedule, path("b/"));
  EXPECT_THAT(error_of([&] { read_schedule(path("a/rank-1.xml")); }), HasSubstr("name the directory"));
  std::filesystem::rename(path("b/rank-2.xml"), path("a/rank-2.xml"));
  EXPECT_THAT(error_of([&] { read_schedule(path("a")); }), HasSubstr("belong to different schedules"));
  EXPECT_THAT(error_of([&] { read_schedule(path("b")); }), HasSubstr("no <gpu> for rank 2"));
}

}  // namespace
}  // namespace collc::test
