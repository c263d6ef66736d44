// EditMaker FOLDER REFERENCE SOURCE...
// Compiles the first source text to Edited.dll, and each later one to a hot-reload edit of the one
// before: 1.metadata and 1.il, and so on. An edit may add fields and change Entry.Run.
#pragma warning disable IDE0005 // The linter's project lacks the compiler's libraries.
using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using Microsoft.CodeAnalysis;
using Microsoft.CodeAnalysis.CSharp;
using Microsoft.CodeAnalysis.Emit;

MetadataReference reference = MetadataReference.CreateFromFile(args[1]);
CSharpCompilationOptions options = new(OutputKind.DynamicallyLinkedLibrary);
Compilation[] versions = [.. args[2..].Select(
    source => CSharpCompilation.Create("Edited", [CSharpSyntaxTree.ParseText(source)], [reference], options))];

string assembly = Path.Combine(args[0], "Edited.dll");
Check(versions[0].Emit(assembly));
EmitBaseline baseline = EmitBaseline.CreateInitialBaseline(
    versions[0], ModuleMetadata.CreateFromFile(assembly), _ => default, _ => default, true);
for (int i = 1; i < versions.Length; i++)
{
    HashSet<string> known = [.. Fields(versions[i - 1]).Select(field => field.ToString())];
    ISymbol[] added = [.. Fields(versions[i]).Where(field => !known.Contains(field.ToString()))];
    SemanticEdit[] edits = [
        new(SemanticEditKind.Update, Run(versions[i - 1]), Run(versions[i])),
        .. added.Select(field => new SemanticEdit(SemanticEditKind.Insert, null, field))];
    using Stream metadata = File.Create(Path.Combine(args[0], $"{i}.metadata"));
    using Stream code = File.Create(Path.Combine(args[0], $"{i}.il"));
    EmitDifferenceResult result = versions[i].EmitDifference(baseline, edits, added.Contains, metadata, code, new MemoryStream());
    Check(result);
    baseline = result.Baseline;
}

static IEnumerable<ISymbol> Fields(Compilation version) =>
    version.Assembly.GlobalNamespace.GetTypeMembers().SelectMany(type => type.GetMembers().OfType<IFieldSymbol>());

static ISymbol Run(Compilation version) => version.GetTypeByMetadataName("Entry").GetMembers("Run")[0];

static void Check(EmitResult result)
{
    if (!result.Success)
    {
        throw new InvalidOperationException(string.Join('\n', result.Diagnostics));
    }
}
