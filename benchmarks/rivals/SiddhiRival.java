import io.siddhi.core.SiddhiAppRuntime;
import io.siddhi.core.SiddhiManager;
import io.siddhi.core.event.Event;
import io.siddhi.core.stream.input.InputHandler;
import io.siddhi.core.stream.output.StreamCallback;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;

/**
 * Siddhi, embedded: SiddhiRival two_key|sensors FILE [memory]. Prints the number of matches. With
 * "memory", the file is parsed first, and the seconds of the third pass, once the JIT is warm, follow.
 */
public class SiddhiRival {
    static final String TWO_KEY = """
        define stream Input(now long, key int);
        define stream Start(row int);
        @PrimaryKey('row') define table Latest(row int, a long, b long, fire long);
        from Start select row, -1000000000L as a, -1000000000L as b, -1000000000L as fire insert into Latest;
        from Input[key == 0] select now update Latest set Latest.a = now on Latest.row == 0;
        from Input[key == 1] select now update Latest set Latest.b = now on Latest.row == 0;
        from Input[key == 2] select now update Latest set Latest.fire = now on Latest.row == 0;
        from Input join Latest on Latest.row == 0 select now - minimum(Latest.a, Latest.b, Latest.fire) as age
            having age < 1000000000L insert into Match;
        from Match select -1000000000L as old
            update Latest set Latest.a = old, Latest.b = old, Latest.fire = old on Latest.row == 0;
        """;

    // Its fastest form: the caller looks up the sensor's normal value, outside the timing when in memory.
    // Its windows include their end, and stamps are whole milliseconds.
    static final String SENSORS = """
        define stream Input(pressure bool, sensor string, value double, normal double);
        from Input[value >= normal * 1.02 and (not pressure or value >= normal * 1.05)] insert into Raised;
        from Raised[value >= normal * 1.10] select sensor insert into Match;
        from every t = Raised[not pressure] -> Raised[pressure and sensor == t.sensor] within 2999 millisec
            select t.sensor insert into Match;
        """;

    static final Map<String, double[]> normals = new HashMap<>();
    static long matches;

    static Event parse(String line) {
        String[] cells = line.split(",");
        long now = Long.parseLong(cells[0].replace(".", ""));
        if (cells.length == 2)
            return new Event(now / 1_000_000, new Object[] {now, cells[1].equals("fire") ? 2 : cells[1].charAt(4) - 'a'});
        double value = Double.parseDouble(cells[3]);
        if (cells.length == 5) {
            normals.put(cells[2], new double[] {value, Double.parseDouble(cells[4])});
            return null;
        }
        boolean pressure = cells[1].endsWith("Pressure");
        return new Event(now / 1_000_000, new Object[] {pressure, cells[2], value, normals.get(cells[2])[pressure ? 1 : 0]});
    }

    static double judge(String job, Iterable<Event> events) throws InterruptedException {
        SiddhiManager manager = new SiddhiManager();
        SiddhiAppRuntime app = manager.createSiddhiAppRuntime(job.equals("two_key") ? TWO_KEY : SENSORS);
        matches = 0;
        app.addCallback("Match", new StreamCallback() {
            @Override
            public void receive(Event[] found) {
                matches += found.length;
            }
        });
        app.start();
        if (job.equals("two_key"))
            app.getInputHandler("Start").send(0, new Object[] {0});
        InputHandler input = app.getInputHandler("Input");
        long start = System.nanoTime();
        for (Event event : events)
            input.send(event.getTimestamp(), event.getData());
        double seconds = (System.nanoTime() - start) / 1e9;
        manager.shutdown();
        return seconds;
    }

    public static void main(String[] arguments) throws Exception {
        org.apache.log4j.Logger.getRootLogger().setLevel(org.apache.log4j.Level.OFF);
        try (Stream<String> lines = Files.lines(Path.of(arguments[1]))) {
            Stream<Event> events = lines.map(SiddhiRival::parse).filter(Objects::nonNull);
            if (arguments.length == 2) {
                judge(arguments[0], events::iterator);
                System.out.println(matches);
                return;
            }
            List<Event> parsed = events.toList();
            double seconds = 0;
            for (int pass = 0; pass < 3; pass++)
                seconds = judge(arguments[0], parsed);
            System.out.println(matches + " " + seconds);
        }
    }
}
