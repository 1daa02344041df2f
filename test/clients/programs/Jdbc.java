import java.math.BigDecimal;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.sql.*;
import java.time.OffsetDateTime;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Properties;
import java.util.concurrent.CompletableFuture;

/** Checks of pgjdbc. The form of the output is described in support/compare.ts. */
public class Jdbc {
  interface Check {
    void run(Connection connection) throws Exception;
  }

  static final String ALL = "SELECT * FROM things ORDER BY id";

  public static void main(String[] args) {
    check("login", c -> query(c, "SELECT current_user, count(*) FROM things"));
    check("every type", c -> query(c, ALL));
    check("the JVM's time zone", c -> query(c, "SELECT current_setting('TimeZone'), at::text, at::date FROM things ORDER BY id"));
    check("result metadata", Jdbc::resultMetadata);
    check("tables", c -> show(c.getMetaData().getTables(c.getCatalog(), null, "%", new String[] {"TABLE"})));
    check("columns", c -> show(c.getMetaData().getColumns(null, "public", "things", "%")));
    check("schemas", c -> show(c.getMetaData().getSchemas(null, "public")));
    check("catalogs", c -> {
      ResultSet catalogs = c.getMetaData().getCatalogs();
      while (catalogs.next()) if (!catalogs.getString(1).startsWith("template")) showRow(catalogs);
    });
    check("keys and indexes", Jdbc::keys);
    check("facts about the database", Jdbc::facts);
    check("fetch size", Jdbc::fetchSize);
    check("maximum rows", c -> {
      Statement statement = c.createStatement();
      statement.setMaxRows(4);
      show(statement.executeQuery(ALL));
    });
    check("ten runs of a lookup", c -> tenRuns(c, "SELECT * FROM things WHERE id <= ? ORDER BY id"));
    check("ten runs of a join", c -> tenRuns(c,
        "SELECT a.*, b.at::date, b.at::timestamp FROM things a JOIN things b USING (id) WHERE id <= ? ORDER BY id"));
    check("parameters of every type", Jdbc::parameters);
    check("savepoints and isolation", Jdbc::savepoints);
    check("cancel", Jdbc::cancel);
    check("query timeout", c -> {
      Statement statement = c.createStatement();
      statement.setQueryTimeout(1);
      System.out.println(stateOf(statement, System.getenv("ENDLESS_QUERY")));
      query(c, "SELECT count(*) FROM things");
    });
    check("a prepared statement outlives a new column", Jdbc::newColumn);
  }

  static void check(String name, Check check) {
    if (!System.getenv().getOrDefault("CHECK", name).equals(name)) return;
    System.out.println("## " + name);
    Properties properties = new Properties();
    for (String key : List.of("user", "password", "sslmode", "sslrootcert")) {
      String value = System.getenv("PG" + key.toUpperCase());
      if (value != null) properties.setProperty(key, value);
    }
    String url = "jdbc:postgresql://%s:%s/%s".formatted(System.getenv("PGHOST"), System.getenv("PGPORT"), System.getenv("PGDATABASE"));
    try (Connection connection = DriverManager.getConnection(url, properties)) {
      check.run(connection);
    } catch (Exception error) {
      System.out.println("!! " + error);
    }
  }

  static void query(Connection c, String sql) throws SQLException {
    show(c.createStatement().executeQuery(sql));
  }

  static void show(ResultSet rows) throws SQLException {
    while (rows.next()) showRow(rows);
    System.out.println("end");
  }

  static void showRow(ResultSet rows) throws SQLException {
    List<Object> values = new ArrayList<>();
    for (int i = 1; i <= rows.getMetaData().getColumnCount(); i++) {
      Object value = rows.getObject(i);
      values.add(value instanceof Array array ? array.getArray() : value);
    }
    System.out.println(Arrays.deepToString(values.toArray()));
  }

  static String stateOf(Statement statement, String sql) {
    try {
      statement.execute(sql);
      return "no error";
    } catch (SQLException error) {
      return error.getSQLState();
    }
  }

  static void resultMetadata(Connection c) throws SQLException {
    PreparedStatement statement = c.prepareStatement("SELECT *, id + 1 AS next FROM things WHERE name = ? AND at > ?");
    ResultSetMetaData m = statement.getMetaData();
    for (int i = 1; i <= m.getColumnCount(); i++) {
      System.out.println(List.of(m.getColumnLabel(i), m.getTableName(i), m.getColumnTypeName(i), m.getColumnClassName(i),
          m.getPrecision(i), m.getScale(i), m.isNullable(i), m.isAutoIncrement(i)));
    }
    for (int i = 1; i <= 2; i++) System.out.println(statement.getParameterMetaData().getParameterTypeName(i));
  }

  static void keys(Connection c) throws SQLException {
    DatabaseMetaData m = c.getMetaData();
    show(m.getPrimaryKeys(null, "public", "things"));
    show(m.getImportedKeys(null, "public", "things"));
    show(m.getExportedKeys(null, "public", "things"));
    show(m.getIndexInfo(null, "public", "things", false, true));
    show(m.getBestRowIdentifier(null, "public", "things", DatabaseMetaData.bestRowSession, true));
  }

  static void facts(Connection c) throws SQLException {
    DatabaseMetaData m = c.getMetaData();
    System.out.println(List.of(m.getDatabaseProductName(), m.getUserName(), m.getMaxColumnNameLength(),
        m.getDefaultTransactionIsolation(), m.getSQLKeywords().contains("ilike"), c.getSchema(), c.isValid(60)));
    show(m.getFunctions(null, "pg_catalog", "date_bin"));
    ResultSet types = m.getTypeInfo();
    while (types.next()) if (types.getString("TYPE_NAME").equals("timestamptz")) showRow(types);
  }

  static void fetchSize(Connection c) throws SQLException {
    c.setAutoCommit(false);
    Statement first = c.createStatement(), second = c.createStatement();
    first.setFetchSize(7);
    second.setFetchSize(1000);
    ResultSet things = first.executeQuery(ALL), logs = second.executeQuery("SELECT id FROM weblogs");
    long sum = 0;
    while (things.next()) {
      showRow(things);
      for (int i = 0; i < 400 && logs.next(); i++) sum += logs.getLong(1);
    }
    System.out.println(sum + " " + logs.next());
    c.commit();
  }

  /** The driver names a statement at its fifth run, and then asks for binary results. */
  static void tenRuns(Connection c, String sql) throws SQLException {
    PreparedStatement statement = c.prepareStatement(sql);
    for (int run = 1; run <= 10; run++) {
      statement.setInt(1, run);
      show(statement.executeQuery());
    }
  }

  static void parameters(Connection c) throws SQLException {
    Object[][] conditions = {
      {"name = ?", "thing-3"}, {"big = ?", Long.MAX_VALUE}, {"small < ?", (short) -90}, {"ratio = ?", 0.125},
      {"huge = ?", new BigDecimal("18446744073709551615")}, {"flag = ?", true}, {"blob = ?", "blob 4".getBytes()},
      {"at > ?", Timestamp.valueOf("2026-03-29 02:30:00")}, {"at < ?", Date.valueOf("2026-03-25")},
      {"nanos = ?", OffsetDateTime.parse("2026-03-29T02:59:59.999999+02:00")}, {"address << ?::inet", "192.0.2.0/28"},
      {"id = ANY (?)", new int[] {1, 3, 999}}, {"name = ANY (?)", new String[] {"", "thing-1"}}, {"name = ?", null},
    };
    for (Object[] condition : conditions) {
      PreparedStatement statement = c.prepareStatement("SELECT count(*), sum(id) FROM things WHERE " + condition[0]);
      statement.setObject(1, condition[1]);
      for (int run = 0; run < 7; run++) show(statement.executeQuery());
    }
  }

  static void savepoints(Connection c) throws SQLException {
    c.setTransactionIsolation(Connection.TRANSACTION_REPEATABLE_READ);
    c.setReadOnly(true);
    c.setAutoCommit(false);
    Savepoint savepoint = c.setSavepoint();
    System.out.println(stateOf(c.createStatement(), "SELECT missing FROM things"));
    System.out.println(stateOf(c.createStatement(), "SELECT 1"));
    c.rollback(savepoint);
    System.out.println(c.getTransactionIsolation());
    System.out.println(stateOf(c.createStatement(), "DELETE FROM things"));
    c.rollback();
    query(c, "SELECT count(*) FROM things");
  }

  static void cancel(Connection c) throws Exception {
    Statement statement = c.createStatement();
    var state = CompletableFuture.supplyAsync(() -> stateOf(statement, System.getenv("ENDLESS_QUERY")));
    while (!state.isDone()) {
      Thread.sleep(500);
      statement.cancel();
    }
    System.out.println(state.get());
    query(c, "SELECT count(*) FROM things");
  }

  static void newColumn(Connection c) throws Exception {
    PreparedStatement statement = c.prepareStatement("SELECT * FROM growing");
    for (int run = 0; run < 7; run++) show(statement.executeQuery());
    String mapping = System.getenv("MAPPING_URL");
    if (mapping == null) {
      c.createStatement().execute("ALTER TABLE growing ADD later varchar");
    } else {
      var body = HttpRequest.BodyPublishers.ofString("{\"properties\": {\"later\": {\"type\": \"keyword\"}}}");
      var request = HttpRequest.newBuilder(URI.create(mapping)).header("content-type", "application/json").PUT(body);
      HttpClient.newHttpClient().send(request.build(), HttpResponse.BodyHandlers.discarding());
    }
    for (int attempt = 0; attempt < 200 && statement.executeQuery().getMetaData().getColumnCount() == 1; attempt++) {
      Thread.sleep(100);
    }
    show(statement.executeQuery());
  }
}
