// Ways to grow that are not objects. The argument names one. The line "work" on stdin is a round of
// it, and the answer is the program's own measure of what it has piled up so far. The lines "trim"
// and "decommit" are cures, and answer "done".
using System;
using System.Collections.Concurrent;
using System.Collections.Generic;
using System.IO;
using System.IO.Compression;
using System.Linq;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Security.Cryptography;
using System.Security.Cryptography.X509Certificates;
using System.Threading;
using System.Xml.Serialization;

namespace Unmanaged;

public class Receipt
{
    public string Shop { get; set; }
}

static class Program
{
    static void Main(string[] args)
    {
        Func<long> work = args[0] switch
        {
            "dropped-compressors" => Compressors.Drop,
            "kept-compressors" => Compressors.Keep,
            "freed-buffers" => FreedBuffers.Work,
            "serializers" => Serializers.Work,
            "batches" => Batches.Work,
            "certificates" => Validator.Work,
            "names" => DebugNames.Work,
            "reconnects" => Connection.Work,
            "handles" => Callbacks.Work,
            "descriptors" => Descriptors.Work,
            _ => throw new ArgumentException("no such case: " + args[0]),
        };
        Console.WriteLine("ready");
        while (Console.ReadLine() is string line)
        {
            if (line == "trim")
                _ = Libc.Trim(0);
            if (line == "decommit")
                GC.Collect(2, GCCollectionMode.Aggressive, blocking: true, compacting: true);
            Console.WriteLine(line == "work" ? work() : "done");
        }
    }
}

static class Libc
{
    [DllImport("libc", EntryPoint = "malloc_trim")]
    public static extern int Trim(nuint pad);

    [DllImport("libc", EntryPoint = "dup")]
    public static extern int Duplicate(int descriptor);
}

// Answers how many were made. None is disposed of.
static class Compressors
{
    static readonly byte[] Noise = new byte[100_000];
    static readonly List<GZipStream> Open = [];
    static int made;

    static Compressors() => new Random(1).NextBytes(Noise);

    public static long Drop()
    {
        for (int i = 0; i < 40; i++)
            Make();
        return made;
    }

    public static long Keep()
    {
        for (int i = 0; i < 40; i++)
            Open.Add(Make());
        return made;
    }

    static GZipStream Make()
    {
        var stream = new GZipStream(Stream.Null, CompressionLevel.Optimal);
        stream.Write(Noise);
        made++;
        return stream;
    }
}

// Ever more buffers are in use at once, and then freed. The one that stays lies above them, so
// malloc cannot shrink its heap. Answers the bytes that were freed last.
static class FreedBuffers
{
    const int Size = 50_000;
    static readonly byte[] Content = Enumerable.Repeat((byte)7, Size).ToArray();
    static int count;

    public static long Work()
    {
        count += 200;
        nint[] buffers = new nint[count + 1];
        for (int i = 0; i < buffers.Length; i++)
            Marshal.Copy(Content, 0, buffers[i] = Marshal.AllocHGlobal(Size), Size);
        for (int i = 0; i < count; i++)
            Marshal.FreeHGlobal(buffers[i]);
        Array.Clear(buffers);
        return (long)count * Size;
    }
}

// The framework caches no serializer that has a root attribute. Answers the number of assemblies.
static class Serializers
{
    public static long Work()
    {
        for (int i = 0; i < 80; i++)
            _ = new XmlSerializer(typeof(Receipt), new XmlRootAttribute("receipt"));
        return AppDomain.CurrentDomain.GetAssemblies().Length;
    }
}

// Each batch is larger than the last, and dies whole. Answers the GC's own committed, unused bytes.
static class Batches
{
    static int rows;

    public static long Work()
    {
        rows += 3_000;
        Load();
        GC.Collect();
        return GC.GetGCMemoryInfo().TotalCommittedBytes - GC.GetTotalMemory(false);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Load()
    {
        var batch = new byte[rows][];
        for (int i = 0; i < rows; i++)
            Array.Fill(batch[i] = new byte[8_000], (byte)1);
    }
}

// Remembers each certificate that it has checked. Answers how many.
static class Validator
{
    static readonly List<X509Certificate2> Validated = [];
    static readonly string Pem = MakePem();

    public static long Work()
    {
        for (int i = 0; i < 700; i++)
            Validated.Add(X509Certificate2.CreateFromPem(Pem));
        return Validated.Count;
    }

    static string MakePem()
    {
        using var key = ECDsa.Create(ECCurve.NamedCurves.nistP256);
        var request = new CertificateRequest("CN=test", key, HashAlgorithmName.SHA256);
        using var made = request.CreateSelfSigned(DateTimeOffset.Now, DateTimeOffset.Now.AddDays(1));
        return made.ExportCertificatePem();
    }
}

// Copies a name for a native call, and forgets the copy. Answers how many copies there are.
static class DebugNames
{
    static readonly string Name = new('n', 700);
    static int copies;

    public static long Work()
    {
        for (int i = 0; i < 10_000; i++, copies++)
            _ = Marshal.StringToHGlobalAnsi(Name);
        return copies;
    }
}

// Each reconnect starts a sender, and the old one waits on its own queue for good. Answers how many.
sealed class Connection
{
    readonly BlockingCollection<string> outgoing = [];
    static int senders;

    public static long Work()
    {
        for (int i = 0; i < 30; i++, senders++)
            new Thread(new Connection().Send) { IsBackground = true }.Start();
        return senders;
    }

    void Send()
    {
        foreach (string message in outgoing.GetConsumingEnumerable())
            Console.Error.WriteLine(message);
    }
}

// A weak handle for each call, all to one object, so no object piles up. Answers how many.
static class Callbacks
{
    static readonly object Listener = new();
    static int handles;

    public static long Work()
    {
        for (int i = 0; i < 5_000; i++, handles++)
            _ = GCHandle.Alloc(Listener, GCHandleType.Weak);
        return handles;
    }
}

// Opens descriptors that no object stands for. Answers how many.
static class Descriptors
{
    static int opened;

    public static long Work()
    {
        for (int i = 0; i < 100; i++)
            opened += Libc.Duplicate(2) >= 0 ? 1 : 0;
        return opened;
    }
}
