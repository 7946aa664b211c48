/* Text conversions: host names to ASCII, and WTF-8 to and from UTF-16. */
#include "core.h"

/* Stands in for libc's: it shows what the library would have looked up. */
static char asked[512];
int getaddrinfo(const char* name, const char* service, const struct addrinfo* hints,
                struct addrinfo** result) {
  snprintf(asked, sizeof asked, "%s", name);
  return EAI_NONAME;
}
static int look_up(const char* name) {
  uv_getaddrinfo_t req;
  asked[0] = '\0';
  return uv_getaddrinfo(L, &req, NULL, name, NULL, NULL);
}
/* The result is also its own conversion. */
static void expect_ascii(const char* name, const char* wanted) {
  EQ(look_up(name), UV_EAI_NONAME);
  SAME_TEXT(asked, wanted);
  EQ(look_up(wanted), UV_EAI_NONAME);
  SAME_TEXT(asked, wanted);
}
static void idna_toascii(void) {
  const char* bad[] = {"",        "\xC0\x80\xC1\x80", "\xC0\x80.org",
                       "\x80",    "\xED\xA0\x80",     "\xF4\x90\x80\x80",
                       "\xFF.org"};
  for (int i = 0; i < COUNT(bad); i++) {
    EQ(look_up(bad[i]), UV_EINVAL);
    SAME_TEXT(asked, "");
  }
  expect_ascii(".", ".");
  expect_ascii(".org", ".org");
  expect_ascii("plain", "plain");
  expect_ascii("plain-", "plain-");
  expect_ascii("two.labels.", "two.labels.");
  expect_ascii("-> $1.00 <-", "-> $1.00 <-");
  expect_ascii("ü", "xn--tda");
  expect_ascii(".ü", ".xn--tda");
  expect_ascii("ü.ü.", "xn--tda.xn--tda.");
  expect_ascii("faß.de", "xn--fa-hia.de");
  expect_ascii("größe.example.größe", "xn--gre-6ka8i.example.xn--gre-6ka8i");
  expect_ascii("☃-⌘.org", "xn----dqo34k.org");
  expect_ascii("퐀☃-⌘.org", "xn----dqo34kn65z.org");
  expect_ascii("🦀.rs", "xn--zs9h.rs");
  expect_ascii("\U0010FFFD", "xn--bn32g");
  expect_ascii("año。org", "xn--ao-zja.org");
  expect_ascii("año．org", "xn--ao-zja.org");
  expect_ascii("año｡org", "xn--ao-zja.org");
  expect_ascii("βόλος.org", "xn--nxasmm1c.org");
  expect_ascii("ශ්\u200Dරී.org", "xn--10cl1a0b660p.org");
  expect_ascii("نامه\u200Cای.org", "xn--mgba3gch31f060k.org");
  expect_ascii("Grüße mit Leerzeichen, größer als die 63 Zeichen, die ein Label hält",
               "xn--Gre mit Leerzeichen, grer als die 63 Zeichen, die ein Label hlt-17ev28a93b9k");
  /* The samples of RFC 3492, section 7.1. */
  expect_ascii("ليهمابتكلموشعربي؟", "xn--egbpdaj6bu4bxfgehfvwxn");
  expect_ascii("他们为什么不说中文", "xn--ihqwcrb4cv8a8dqg056pqjye");
  expect_ascii("他們爲什麽不說中文", "xn--ihqwctvzc91f659drss3x8bo0yb");
  expect_ascii("Pročprostěnemluvíčesky", "xn--Proprostnemluvesky-uyb24dma41a");
  expect_ascii("למההםפשוטלאמדבריםעברית", "xn--4dbcagdahymbxekheh6e0a7fei0b");
  expect_ascii("यहलोगहिन्दीक्योंनहींबोलसकतेहैं", "xn--i1baa7eci9glrd9b2ae1bj0hfcgg6iyaf8o0a1dig0cd");
  expect_ascii("なぜみんな日本語を話してくれないのか",
               "xn--n8jok5ay5dzabd5bym9f0cm5685rrjetr6pdxa");
  expect_ascii("세계의모든사람들이한국어를이해한다면얼마나좋을까",
               "xn--989aomsvi5e83db1d2a355cv1e0vak1dwrv93d5xbh15a0dt30a5jpsd879ccm6fea98c");
  expect_ascii("почемужеонинеговорятпорусски", "xn--b1abfaaepdrnnbgefbadotcwatmq2g4l");
  expect_ascii("PorquénopuedensimplementehablarenEspañol",
               "xn--PorqunopuedensimplementehablarenEspaol-fmd56a");
  expect_ascii("TạisaohọkhôngthểchỉnóitiếngViệt",
               "xn--TisaohkhngthchnitingVit-kjcr8268qyxafd2f1b9g");
  expect_ascii("3年B組金八先生", "xn--3B-ww4c5e180e575a65lsy2b");
  expect_ascii("安室奈美恵-with-SUPER-MONKEYS", "xn---with-SUPER-MONKEYS-pc58ag80a8qai00g7n9n");
  expect_ascii("Hello-Another-Way-それぞれの場所", "xn--Hello-Another-Way--fc4qua05auwb3674vfr0b");
  expect_ascii("ひとつ屋根の下2", "xn--2-u9tlzr9756bt3uc0v");
  expect_ascii("MajiでKoiする5秒前", "xn--MajiKoi5-783gue6qz075azm5e");
  expect_ascii("パフィーdeルンバ", "xn--de-jg4avhby1noc0d");
  expect_ascii("そのスピードで", "xn--d9juau41awczczp");
}
static void host_name_past_255_bytes_is_refused(void) {
  char name[300] = "";
  expect_ascii(memset(name, 'a', 255), name);
  EQ(look_up(memset(name, 'a', 256)), UV_EINVAL);
  strcpy(name + 250, "ü"); /* Too long only once it is converted. */
  EQ(look_up(name), UV_EINVAL);
  SAME_TEXT(asked, "");
}

/* `units` counts the UTF-16 code units before the terminator. */
static void expect_both_ways(const char* wtf8, const uint16_t* utf16, ssize_t units) {
  uint16_t wide[32];
  memset(wide, 0xA5, sizeof wide);
  EQ(uv_wtf8_length_as_utf16(wtf8), units + 1);
  uv_wtf8_to_utf16(wtf8, wide, units + 1);
  OK(memcmp(wide, utf16, 2 * (units + 1)));
  EQ(wide[units + 1], 0xA5A5);
  for (int counted = 0; counted < 2; counted++) {
    char* narrow = NULL;
    size_t length = 0;
    EQ(uv_utf16_length_as_wtf8(utf16, counted ? units : -1), strlen(wtf8));
    OK(uv_utf16_to_wtf8(utf16, counted ? units : -1, &narrow, &length));
    SAME_TEXT(narrow, wtf8);
    EQ(length, strlen(wtf8));
    free(narrow);
  }
}
#define EXPECT_BOTH_WAYS(literal) expect_both_ways(literal, u"" literal, COUNT(u"" literal) - 1)
static void wtf8(void) {
  EXPECT_BOTH_WAYS("");
  EXPECT_BOTH_WAYS("aé€🦀z𐀀\u0301");
  expect_both_ways("\x7F\xC2\x80\xDF\xBF", (uint16_t[]){0x7F, 0x80, 0x7FF, 0}, 3);
  expect_both_ways("\xE0\xA0\x80\xEF\xBF\xBF", (uint16_t[]){0x800, 0xFFFF, 0}, 2);
  expect_both_ways("\xF4\x8F\xBF\xBF", (uint16_t[]){0xDBFF, 0xDFFF, 0}, 2);
  /* Unpaired surrogates are what sets it apart from UTF-8. */
  expect_both_ways("\xED\xA0\x80", (uint16_t[]){0xD800, 0}, 1);
  expect_both_ways("\xED\xB0\x80\xED\xA0\x80!", (uint16_t[]){0xDC00, 0xD800, '!', 0}, 3);
}
static void malformed_wtf8_is_invalid(void) {
  const char* bad[] = {"\x80",         "\xC0\x80",         "a\xC3",           "\xE2\x82",
                       "\xE2\x28\xA1", "\xF4\x90\x80\x80", "\xF8\x80\x80\x80"};
  for (int i = 0; i < COUNT(bad); i++) EQ(uv_wtf8_length_as_utf16(bad[i]), UV_EINVAL);
}
static void utf16_into_the_buffer_of_the_caller(void) {
  char space[16], *target = space;
  size_t length = 0;
  OK(uv_utf16_to_wtf8(u"aé€", -1, NULL, &length));
  EQ(length, 6);
  for (size_t room = 6; room < 9; room++) { /* The terminator is not counted. */
    length = room;
    OK(uv_utf16_to_wtf8(u"aé€", -1, &target, &length));
    SAME_TEXT(space, "aé€");
    EQ(length, 6);
  }
  length = 3;
  EQ(uv_utf16_to_wtf8(u"aé€", -1, &target, &length), UV_ENOBUFS);
  SAME_TEXT(space, "aé");
  EQ(length, 6);
  length = sizeof space - 1; /* With a count, a zero is a character like any other. */
  OK(uv_utf16_to_wtf8(u"a\0b", 3, &target, &length));
  EQ(length, 3);
  OK(memcmp(space, "a\0b", 4));
}

static const struct test_case cases[] = {
  CASE(idna_toascii),
  CASE(host_name_past_255_bytes_is_refused),
  CASE(wtf8),
  CASE(malformed_wtf8_is_invalid),
  CASE(utf16_into_the_buffer_of_the_caller),
};
int main(int argc, char** argv) { return check_main(argc, argv, cases, COUNT(cases)); }
