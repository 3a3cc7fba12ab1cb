"""The page keeps the reviewer's place, and does not go stale."""

from playwright.sync_api import expect

from tests.review.driving import choose_in, pick, press, settle, type_in, visit


def test_a_filter_a_search_and_a_reload_come_back_to_the_scan(page, serve, exam, out):
    link = serve(exam[0], "-o", out)[1]
    visit(page, link, 4)
    press(page, "r")
    expect(page.locator(".row").first).to_contain_text("abdomen · rejected")
    pick(page, "head.png")
    for choice, shown in (("Declined", "other"), ("Rejected", "abdomen"), ("All scans", "head")):
        choose_in(page.locator("#filter"), choice)
        expect(page.locator("#name")).to_have_text(f"{shown}.png")
        expect(page.locator(".row")).to_have_count(4 if choice == "All scans" else 1)
    type_in(page.locator("#search"), "fem")
    expect(page.locator("#name")).to_have_text("femur.png")
    press(page, *["Backspace"] * 3)
    expect(page.locator("#search")).to_be_focused()
    expect(page.locator("#name")).to_have_text("head.png")
    visit(page, link, 4)
    expect(page.locator("#name")).to_have_text("head.png")


def test_a_second_tab_follows_even_after_losing_the_server_for_a_while(page, serve, exam, out):
    link = serve(exam[0] / "femur.png", "-o", out)[1]
    second = page.context.browser.new_page()
    for each in (page, second):
        visit(each, link, 1)
    second.context.set_offline(True)
    expect(second.locator("#warning")).to_be_visible()
    press(page, "r")
    second.context.set_offline(False)
    expect(second.locator("#badge")).to_have_text("Reviewed: rejected")
    expect(second.locator("#warning")).to_be_hidden()
    second.close()


def test_a_message_ends_with_the_next_action(page, serve, exam, out):
    page.clock.install()
    visit(page, serve(exam[0] / "femur.png", "-o", out)[1], 1)
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 60)
    page.keyboard.press("z")
    expect(page.locator("#toast")).to_contain_text("nothing to undo")
    page.clock.run_for(2000)
    expect(page.locator("#toast")).to_be_visible()
    page.keyboard.press("n")
    settle(page)
    page.clock.run_for(10)
    expect(page.locator("#toast")).to_be_hidden()
