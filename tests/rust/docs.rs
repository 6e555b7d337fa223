//! The generated parts of the manual. `UPDATE_GENERATED=1` writes them.

use crate::harness::home::Home;
use crate::harness::project_file;
use token_optimizer::events::Settings;
use token_optimizer::host::COMPLETIONS;
use token_optimizer::host::config::SETTINGS;

/// Compares what stands between `<!-- name -->` and `<!-- end -->`.
fn check(page: &str, name: &str, generated: &str) {
    let (path, opening) = (project_file(page), format!("<!-- {name} -->\n"));
    let text = std::fs::read_to_string(&path).unwrap();
    let (before, rest) = text.split_once(&opening).unwrap();
    let (current, after) = rest.split_once("<!-- end -->").unwrap();
    if std::env::var_os("UPDATE_GENERATED").is_some() {
        return std::fs::write(path, format!("{before}{opening}{generated}<!-- end -->{after}")).unwrap();
    }
    assert_eq!(current, generated, "run the tests with UPDATE_GENERATED=1");
}

#[test]
fn the_command_reference_is_current() {
    let slash: String =
        COMPLETIONS.iter().map(|(words, about)| format!("| `{words}` | {} |\n", about.replace('<', "&lt;"))).collect();
    check("docs/commands.md", "slash commands", &format!("| `/token-optimizer …` | Effect |\n|---|---|\n{slash}"));
    let home = Home::new();
    let overview = home.out(&["--help"]);
    let listed = overview.split("Commands:\n").nth(1).unwrap().lines().map_while(|line| line.split_whitespace().next());
    let sections = listed
        .filter(|name| *name != "help")
        .map(|name| format!("### {name}\n\n```text\n{}```\n\n", home.out(&[name, "-h"])));
    check("docs/commands.md", "command line", &sections.collect::<String>());
}

#[test]
fn the_table_of_settings_is_current_and_complete() {
    let defaults = serde_json::json!(Settings::default());
    assert!(defaults.as_object().unwrap().keys().eq(SETTINGS.iter().map(|setting| setting.name)));
    let rows = SETTINGS.iter().map(|setting| {
        let default = Some(&defaults[setting.name])
            .filter(|value| !value.is_null())
            .map_or("none".into(), |value| format!("`{value}`"));
        let variable = setting.variable.map_or(String::new(), |name| format!("`{name}`"));
        let project = if setting.per_project { "yes" } else { "no" };
        format!(
            "| `{}` | {default} | {} | {project} | {variable} | {} |\n",
            setting.name,
            setting.range.describe(),
            setting.about
        )
    });
    let head = "| Setting | Default | Allowed | In a project | Variable | Meaning |\n|---|---|---|---|---|---|\n";
    check("docs/settings.md", "settings", &rows.fold(head.to_owned(), |table, row| table + &row));
}

#[test]
fn the_package_and_the_crate_have_one_version() {
    let package: serde_json::Value =
        serde_json::from_slice(&std::fs::read(project_file("package.json")).unwrap()).unwrap();
    assert_eq!(package["version"], env!("CARGO_PKG_VERSION"));
}
